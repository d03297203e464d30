# What `smearscan demo` runs.
name: Demo differential
hardware: sim-bench
