"""The paper's protocol, its published numbers and the verdict on each claim."""
