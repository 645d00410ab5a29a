"""From a model to C and a PlatformIO project. Python decides; the templates lay out."""
