"""What colcon reads, and the layout. Dependencies and tools are in pyproject.toml."""

from pathlib import Path

from setuptools import find_packages, setup

SHIPPED = {"drone_stack.config": "config", "drone_stack.models": "models"}

setup(
    python_requires=">=3.11",
    packages=[*find_packages("src"), *SHIPPED],
    package_dir={"drone_stack": "src/drone_stack", **SHIPPED},
    package_data={"": ["**/*"]},
    exclude_package_data={"": ["*.pyc"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/drone_stack"]),
        ("share/drone_stack", ["package.xml"]),
        ("share/drone_stack/launch", [str(path) for path in Path("launch").glob("*.launch.py")]),
    ],
)
