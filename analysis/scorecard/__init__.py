"""Every source on every structure, from measures alone: no reader is needed."""
