# Flying on a 64-bit Raspberry Pi, on ROS 2 Jazzy. Linted, but NEVER BUILT.
# Ubuntu has no picamera2, so this image takes USB and RTSP cameras only.
# From the clone's root: docker build --file docker/pi.Dockerfile --tag drone_stack:pi .
FROM arm64v8/ros:jazzy-ros-base

RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        libgl1 libglib2.0-0t64 python3-colcon-common-extensions python3-venv \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /ws
COPY . src/drone_stack
RUN . /opt/ros/jazzy/setup.sh \
    && python3 -m venv --system-site-packages .venv \
    && .venv/bin/pip install --no-cache-dir 'numpy<2' 'setuptools<80' './src/drone_stack[pi]' \
    && .venv/bin/pip uninstall --yes drone_stack \
    && .venv/bin/python -m colcon build

ENV PATH=/ws/install/drone_stack/lib/drone_stack:$PATH
WORKDIR /data
ENTRYPOINT ["/ws/src/drone_stack/docker/entrypoint.sh"]
CMD ["drone-stack", "doctor"]
