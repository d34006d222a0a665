"""The parts of tools/benchmark.py. Only `worker` imports PyTorch, in processes of its own."""
