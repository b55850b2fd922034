#!/bin/bash
set -e
# shellcheck source=/dev/null
source /ws/install/setup.bash
exec "$@"  # so that `docker stop` reaches the flight, which then lands
