"""The experiments of docs/skill.md, on real ERA5 over Europe."""
