"""The kernels of public libraries, compared and timed under both back ends of Triton."""
