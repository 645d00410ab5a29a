from neurogen.cli.app import main

main()
