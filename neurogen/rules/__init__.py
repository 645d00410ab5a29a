"""How a model goes on learning on the device."""
