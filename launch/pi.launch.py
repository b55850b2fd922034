"""`drone-stack fly pi`, with its options as arguments."""

from drone_stack.cli.launching import fly_description


def generate_launch_description():
    return fly_description("pi")
