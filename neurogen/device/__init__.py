"""A board on a serial port, or its firmware in the simulator."""
