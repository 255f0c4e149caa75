"""The structure of a graph: flow text, nodes and edges, loops, and which edges a result fires."""
