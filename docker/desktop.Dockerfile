# The simulator, teaching, AirSim and the Tello, on ROS 2 Jazzy. Linted, but NEVER BUILT.
# From the clone's root: docker build --file docker/desktop.Dockerfile --tag drone_stack .
FROM ros:jazzy-ros-base

RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        libegl-mesa0 libegl1 libgl1 libgl1-mesa-dri libglib2.0-0t64 libopengl0 \
        python3-colcon-common-extensions python3-venv \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /ws
COPY . src/drone_stack
RUN . /opt/ros/jazzy/setup.sh \
    && python3 -m venv --system-site-packages .venv \
    && .venv/bin/pip install --no-cache-dir 'numpy<2' 'setuptools<80' \
        './src/drone_stack[sim,train,airsim,tello]' \
    && .venv/bin/pip uninstall --yes drone_stack \
    && .venv/bin/python -m colcon build

ENV PATH=/ws/install/drone_stack/lib/drone_stack:$PATH
WORKDIR /data
ENTRYPOINT ["/ws/src/drone_stack/docker/entrypoint.sh"]
CMD ["drone-stack", "doctor"]
