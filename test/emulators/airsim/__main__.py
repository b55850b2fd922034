"""AirSim's calls. The vehicle is that of config/airsim_settings.json."""

import dataclasses
import inspect
import math
import os
import queue

import numpy as np

from drone_stack.simulation.simulator import MOUNTS
from emulators.airsim.scenery import Scenery
from emulators.airsim.server import Server
from emulators.airsim.simple_flight import SimpleFlight
from emulators.airsim.wire import NED_FROM_WORLD, VERSIONS, Wire
from emulators.world import World, arguments

EPOCH_NS = 1_700_000_000 * 10**9  # its clock is not ours
REACH_M, RANGE_NOISE_M = 60.0, 0.2
LATER = object()  # the result of a call that replies when it has finished


def options():
    parser = arguments(__doc__)
    parser.add_argument("--dialect", choices=VERSIONS, default="airsim")
    parser.add_argument("--channels", type=int, default=3)
    parser.add_argument("--empty-every", type=int, default=0, help="Every Nth picture is empty")
    parser.add_argument("--blind-beyond", type=float, default=math.inf, help="All are, so far out")
    parser.add_argument("--sink", type=float, default=0.0, help="In m/s, under velocity commands")
    parser.add_argument("--without", action="append", default=[], help="front, down, range or api")
    parser.add_argument("--paused", action="store_true")
    return parser.parse_args()


class Emulator:
    """Each method in camel case is one of AirSim's calls, with exactly its arguments."""

    def __init__(self, given):
        self._given, self._world, self._wire = given, World(given), Wire(given.dialect)
        simulator = self._world.simulator
        self._drone = self._world.drone = simulator.drone = SimpleFlight(
            simulator.world, given.sink
        )
        self.reset()
        self._spawn = self._drone.truth(0).position
        self._scenery = simulator._wind = Scenery(simulator)
        self._rng, self._to_draw = np.random.default_rng(0), queue.SimpleQueue()
        self._task = None  # its call, its world velocity, its yaw rate and when it ends
        self._pictures = self._contacts_read = 0
        self._notes = self._world.notes
        self._notes.update(errors=[], weathers=[], peak_wind=0.0, left_alone=False)

    def run(self):
        course = self._world.simulator.world.course
        gates = [
            [*(g.centre - self._spawn), math.degrees(g.yaw), g.opening_m] for g in course.gates
        ]
        self._scenery.picture("front", self._drone.truth(0))  # the first is slow
        hello = {"address": Server(self._handle).address, "pid": os.getpid(), "gates": gates}
        for _ in self._world.run(hello, cameras=()):
            with self._world.lock:
                self._fly()
            while not self._to_draw.empty():
                self._draw(*self._to_draw.get())

    def _handle(self, call):
        method = getattr(self, call.method, None) if call.method[0] != "_" else None
        wanted = method and [*inspect.signature(method).parameters]
        if wanted and wanted[-1] == "external" and self._wire.cosys:
            wanted.pop()
        try:
            if method is None:
                raise LookupError(f"could not find function '{call.method}'")
            if len(call.arguments) != len(wanted):
                raise LookupError("invalid number of arguments")
            if dict(zip(wanted, call.arguments, strict=True)).get("vehicle") not in (
                None,
                "",
                "drone",
            ):
                raise ValueError("Vehicle API is not available")
            with self._world.lock:
                self._call = call
                result = method(*call.arguments)
                self._note_state()
        except (LookupError, TypeError, ValueError) as error:
            kind = "" if type(error) is LookupError else "threw an exception: "
            self._notes["errors"].append(f"{call.method} {kind}{error}")
            call.reply(error=f"rpclib: {self._notes['errors'][-1]}")
        else:
            if result is not LATER:
                call.reply(result)

    def _fly(self):
        drone = self._drone
        if self._task:
            call, velocity, yaw_rate, ends = self._task
            truth = drone.truth(0)
            if call.method != "land" or (truth.attitude @ truth.velocity)[2] < -0.05:
                self._sinking_at = drone.time
            if drone.time < min(ends, self._sinking_at + 0.22):  # `land` takes that for the ground
                drone.aim(velocity, yaw_rate)
            else:
                self._end_task(True)

    def _note_state(self):
        drone, scenery = self._drone, self._scenery
        self._notes.update(api_control=drone.api_control, armed=drone.armed)
        self._notes.update(weather=scenery.weather, wind=[*scenery.wind])

    def _start_task(self, velocity, yaw_rate, seconds):
        self._end_task(False)
        self._notes["left_alone"] |= self._call.method == "land"
        self._sinking_at = self._drone.time
        self._task = self._call, velocity, yaw_rate, self._drone.time + seconds
        self._drone.aim(velocity, yaw_rate)
        return LATER

    def _end_task(self, finished):
        if self._task:
            self._task[0].reply(finished)
        self._task = None

    def _draw(self, call, cameras):
        given, truth, replies = self._given, self._drone.truth(0), []
        for camera in cameras:
            self._pictures += 1
            empty = given.empty_every and self._pictures % given.empty_every == 0
            blind = math.dist(truth.position, self._spawn) >= given.blind_beyond
            rgb = None if empty or blind else self._scenery.picture(camera, truth)
            replies.append(self._wire.image(camera, rgb, self._stamp, given.channels))
        if self._drone.airborne and self._scenery.weather not in self._notes["weathers"]:
            self._notes["weathers"].append(self._scenery.weather)
        call.reply(replies)

    @property
    def _stamp(self):
        return EPOCH_NS + (0 if self._given.paused else round(self._drone.time * 1e9))

    def _has(self, part):
        return part in (*MOUNTS, "range") and part not in self._given.without

    def ping(self):
        return True

    def getServerVersion(self):
        return VERSIONS[self._given.dialect]

    def reset(self):
        simulator = self._world.simulator
        _, _, turn_deg = simulator.scenario.upsets.start
        self._drone.reset()
        simulator.place(simulator.world.pad, simulator.world.pad_yaw + math.radians(turn_deg))

    def enableApiControl(self, enabled, vehicle):
        self._drone.api_control = enabled and "api" not in self._given.without

    def armDisarm(self, armed, vehicle):
        return self._drone.arm(armed)

    def moveByVelocity(self, north, east, down, seconds, drivetrain, yaw_mode, vehicle):
        is_rate, degrees = self._wire.fields(yaw_mode, "is_rate", "yaw_or_rate")
        if not is_rate or drivetrain != 0 or not math.isfinite(north + east + down + degrees):
            raise ValueError("only finite rates with free yaw are emulated")
        velocity = NED_FROM_WORLD.inv().apply([north, east, down])
        return self._start_task(velocity, -math.radians(degrees), seconds)

    def land(self, timeout_s, vehicle):
        return self._start_task((0, 0, -0.2), 0.0, timeout_s)

    def getMultirotorState(self, vehicle):
        drone, truth = self._drone, self._drone.truth(0)
        truth = dataclasses.replace(truth, position=truth.position - self._spawn)
        return self._wire.state(truth, drone.rates, self._stamp, drone.taken_off)

    def getImuData(self, name, vehicle):
        return self._wire.struct(
            time_stamp=self._stamp,
            orientation=self._wire.orientation(self._drone.truth(0).attitude),
            angular_velocity=self._wire.body_vector(self._drone.rates),
            linear_acceleration=self._wire.body_vector(self._drone.specific_force),
        )

    def getDistanceSensorData(self, name, vehicle):
        if name != "range" or not self._has(name):
            raise ValueError(f"No distance sensor with name {name} exist on vehicle")
        truth = self._drone.truth(0)
        distance = min(self._drone.ray(truth.position, -truth.attitude[:, 2]), REACH_M)
        return self._wire.struct(
            time_stamp=self._stamp,
            distance=distance + self._rng.normal(0, RANGE_NOISE_M),
            min_distance=0.1,
            max_distance=REACH_M,
            relative_pose=self._wire.pitched_pose(-90),
        )

    def simGetCollisionInfo(self, vehicle):
        drone = self._drone
        unread, self._contacts_read = drone.contacts[self._contacts_read :], len(drone.contacts)
        if unread:  # Unreal's names are not ours
            return self._wire.collision(unread[-1].title().replace(" ", "_"), (1, 0, 0), 1)
        return self._wire.collision("Ground" if drone.mode == "landed" else None, (0, 0, 1), 1)

    def simGetImages(self, requests, vehicle, external=False):
        names = ["camera_name", "image_type", "pixels_as_float", "compress"]
        names += ["annotation_name"] * self._wire.cosys
        asked = [self._wire.fields(request, *names) for request in requests]
        if any(not self._has(camera) or any(rest) for camera, *rest in asked):
            raise ValueError("map::at")
        self._to_draw.put((self._call, [camera for camera, *_ in asked]))
        return LATER

    def simGetCameraInfo(self, camera, vehicle, external=False):
        if not self._has(camera):
            os._exit(139)  # AirSim follows a null pointer
        lens = self._scenery.camera
        across, down = 2 * lens.fx / lens.width, 2 * lens.fy / lens.height
        matrix = [[0, across, 0, 0], [0, 0, -down, 0], [0, 0, 0, 10], [-1, 0, 0, 0]]
        return self._wire.struct(
            pose=self._wire.pitched_pose(0),
            fov=89.9,  # whatever the capture settings say
            proj_mat=self._wire.struct(matrix=np.array(matrix, float).tolist()),
        )

    def simEnableWeather(self, enabled):
        self._scenery.enabled = enabled

    def simSetWeatherParameter(self, parameter, level):
        self._scenery.levels[parameter] = level

    def simSetWind(self, wind):
        ned = self._wire.fields(wind, "x_val", "y_val", "z_val")
        self._scenery.wind = NED_FROM_WORLD.inv().apply(ned)
        self._notes["peak_wind"] = max(self._notes["peak_wind"], math.hypot(*ned))


if __name__ == "__main__":
    Emulator(options()).run()
