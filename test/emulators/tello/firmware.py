"""The Tello's commands and state, on the simulated drone. It knows nothing of sockets."""

import math

import numpy as np

from drone_stack.core import topics
from drone_stack.core.data import Command
from drone_stack.core.geometry import GRAVITY, euler_angles, rotation

SILENCE_LANDS_S = 15.0
MOVE_SPEED, TURN_RATE = 0.5, 1.0  # m/s and rad/s, of its own manoeuvres
SPIN_UP_S, SPIN_DOWN_S = 0.6, 0.8
MOVES = {
    "forward": (1, 0, 0, 0),
    "back": (-1, 0, 0, 0),
    "left": (0, 1, 0, 0),
    "right": (0, -1, 0, 0),
    "up": (0, 0, 1, 0),
    "down": (0, 0, -1, 0),
    "ccw": (0, 0, 0, 1),
    "cw": (0, 0, 0, -1),
}


class Firmware:
    def __init__(self, drone, options, reply):
        self._drone, self._options, self._reply = drone, options, reply
        self.heard = []  # time and text
        self.in_sdk_mode = self.streaming = False
        self.camera = "front"
        self.motor_s = 0.0
        self._sticks = (0, 0, 0, 0)
        self._job = None  # takeoff, land, or a move: it answers when that is done
        self._lift_at = self._move = None
        self._move_ends = self._motors_until = self._now = 0.0
        self._withholds_ok = options.late_ok

    def hear(self, text):
        self.heard.append((self._drone.time, text))
        word, *numbers = text.split(" ")
        if text == "command":
            self.in_sdk_mode = True
        if self.in_sdk_mode and (answer := self._obey(text, word, numbers)):
            self._reply(answer)

    def step(self, now):
        drone, options = self._drone, self._options
        if drone.airborne or self._lift_at:
            self._motors_until = now + SPIN_DOWN_S
        self.motor_s += (now - self._now) * (now < self._motors_until)
        self._now = now
        if self._lift_at and now >= self._lift_at:
            self._lift_at = None
            drone.takeoff()
        if drone.airborne and now - self.heard[-1][0] > SILENCE_LANDS_S:
            drone.land()
        finished = {
            "takeoff": drone.mode == "flying" and not self._withholds_ok,
            "land": now >= self._motors_until,
            "move": now >= self._move_ends + 1.0,
        }
        if finished.get(self._job):
            self._job = None
            self._reply("ok")
        right, forward, up, clockwise = np.array(self._sticks) / 100
        velocity = np.array([forward, -right, 0]) * options.full_speed
        velocity[2] = up * options.full_climb
        yaw_rate = -clockwise * math.radians(options.full_turn)
        if self._job == "move":
            way = np.array(self._move) * (now < self._move_ends - 1e-6)
            velocity, yaw_rate = way[:3] * MOVE_SPEED, way[3] * TURN_RATE
        drone.command(Command(now, velocity, yaw_rate))

    def state(self, messages):
        options, sensed = self._options, dict(messages)
        odometry = sensed[topics.ODOMETRY]
        roll, pitch, yaw = euler_angles(odometry.attitude)
        heading = yaw - math.radians(options.yaw)  # to the left of that at power-on
        velocity = rotation(roll, pitch, heading * (options.frame == "world")) @ odometry.velocity
        vgx, vgy, vgz = np.round(10 * velocity * (1, -1, -1) * options.signs).astype(int)
        agx, agy, agz = 1000 * sensed[topics.IMU].acceleration * (1, -1, -1) / GRAVITY
        distance = sensed[topics.RANGE].distance_m
        fields = {
            **({"mid": -1, "x": 0, "y": 0, "z": 0, "mpry": "0,0,0"} if options.edu else {}),
            "pitch": round(-math.degrees(pitch)),
            "roll": round(math.degrees(roll)),
            "yaw": round((180 - options.yaw_sign * math.degrees(heading)) % 360 - 180),
            **{"vgx": vgx, "vgy": vgy, "vgz": vgz, "templ": 62, "temph": 65},
            "tof": 10 if distance < 0.13 else round(100 * distance) if distance < 8 else 6553,
            "h": 10 * int(10 * odometry.position[2]),
            "bat": self._battery,
            "baro": f"{41.3 + odometry.position[2]:.2f}",
            "time": int(self.motor_s),
            **{"agx": f"{agx:.2f}", "agy": f"{agy:.2f}", "agz": f"{agz:.2f}"},
        }
        return "".join(f"{key}:{value};" for key, value in fields.items()) + "\r\n"

    @property
    def _battery(self):
        return math.ceil(self._options.battery * self._drone.charge)

    def _obey(self, text, word, numbers):
        if text in ("command", "streamon", "streamoff"):
            self.streaming = {"streamon": True, "streamoff": False}.get(text, self.streaming)
            return "ok"
        if text == "battery?":
            return f"{self._battery}\r\n"
        if text == "sdk?" and self._options.edu:
            return "30"
        if text in ("downvision 0", "downvision 1") and self._options.edu:
            self.camera = "down" if text.endswith("1") else "front"
            return "ok"
        if text == "emergency":
            self._job = self._lift_at = None
            self._motors_until = 0.0
            return self._drone.cut_motors()
        if word == "rc":
            return self._hold_sticks(numbers)
        if word in MOVES:
            return self._begin_move(word, numbers)
        acts = {"takeoff": self._take_off, "land": self._land}
        return acts[text]() if text in acts else f"unknown command: {word}"

    def _hold_sticks(self, numbers):
        allowed = {str(number) for number in range(-100, 101)}
        if len(numbers) != 4 or not allowed.issuperset(numbers):
            return "out of range"
        self._sticks = tuple(map(int, numbers))
        return None

    def _take_off(self):
        if self._options.refuse or self._battery < 10:
            return self._options.refuse or "error Motor stop"
        if self._job or self._drone.mode != "landed":
            return "error"
        self._job, self._lift_at = "takeoff", self._now + SPIN_UP_S
        return None

    def _land(self):
        if self._withholds_ok and self._job == "takeoff":
            self._withholds_ok = False
            return None
        if self._job or not self._drone.airborne:
            return "error Not joystick" if self._job else "error"
        self._job = "land"
        return self._drone.land()

    def _begin_move(self, word, numbers):
        turning = word in ("cw", "ccw")
        low, high = (1, 3600) if turning else (20, 500)
        if len(numbers) != 1 or not numbers[0].isdigit() or not low <= int(numbers[0]) <= high:
            return "out of range"
        if self._job or self._drone.mode != "flying":
            return "error Not joystick"
        amount = int(numbers[0])
        seconds = math.radians(amount) / TURN_RATE if turning else amount / 100 / MOVE_SPEED
        self._job, self._move = "move", MOVES[word]
        self._move_ends = self._now + seconds + 0.05
        return None
