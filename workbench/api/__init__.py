"""The way in for programs and front ends: the `Client` protocol, and `Workbench`, the client for this machine."""
