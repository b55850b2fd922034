"""`drone-stack fly sim`, with its options as arguments."""

from drone_stack.cli.launching import description


def generate_launch_description():
    return description("fly", "sim")
