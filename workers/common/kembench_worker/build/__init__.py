"""The build, as a pipeline of plain functions.

    spec --resolving--> spec with sizes and symbols --compiling--> objects --linking--> kem.o
    kem.o --inspecting--> the implementation as it was built

`pipeline` runs the middle two through the cache, and lets each platform add its harness.
"""
