"""Everything on one machine: what `kembench up` starts and watches."""
