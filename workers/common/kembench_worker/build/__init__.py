"""The build, as a pipeline of plain functions.

    spec --resolve--> spec with sizes and symbols --compiling--> objects --linking--> kem.o
    kem.o --inspecting--> the implementation as it was built

`pipeline` resolves, runs the middle two through the cache, and lets each platform add its harness.
"""
