"""Australis against Microsoft's Aurora package. With `-s`, each test prints its error."""
