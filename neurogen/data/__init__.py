"""Reading users' tables and logs, and choosing their rows and columns.

Each of the `readers` turns a file into a `Sheet` of cells, and a `Table` says what those mean.
`sources` joins the tables of separate sensors. `choosing` picks the columns, `rows` and `screening`
the rows, `clocks` their order, and `dataset` gathers them.
"""
