"""On a card this adds the device to Inductor. Here such graphs are compiled by `aot_eager`."""
