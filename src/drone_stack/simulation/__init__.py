"""Seeded MuJoCo worlds, weather and sensors."""

import os

# MuJoCo would otherwise look for a window system on import; `renderer` asks for EGL itself.
os.environ.setdefault("MUJOCO_GL", "disable")
# At these image sizes the software rasteriser is quickest without worker threads.
os.environ.setdefault("LP_NUM_THREADS", "0")
