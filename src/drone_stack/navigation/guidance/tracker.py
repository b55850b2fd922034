"""Where the drone is along the route, and how sure that is."""

import math

import numpy as np

from drone_stack.core.data import Fix, Pose
from drone_stack.core.geometry import rotation
from drone_stack.navigation.guidance.filter import Estimate, RouteFilter
from drone_stack.navigation.guidance.path import path_of
from drone_stack.perception.locator.route import Route

FIX_FLOOR = np.array([0.04, 0.02, 0.02])  # route scales: neighbouring keyframes disagree so much
FIX_FLOOR_RAD = math.radians(0.15)
HEIGHT_DOUBT = 1.0  # route scales: a fix's height errs alike for metres, as a rangefinder shows
SEARCH_WINDOW = 3.0  # route scales along the path, either way
SURE_FIX = 0.5  # route scales: a vaguer first fix does not bind the later ones
MAX_JUMP = 8.0  # route scales: a fix further along or back is of a look-alike place


class RouteTracker:
    def __init__(self, route: Route, measured_height: bool = False) -> None:
        self._route = route
        self.path, self._keyframe_along = path_of(route)
        self._filter = RouteFilter(measured_height)
        self._height_doubt = np.diag([0, 0, measured_height * HEIGHT_DOUBT * route.scale_m, 0]) ** 2
        self.estimate: Estimate | None = None  # at the last `advance`
        self.along = 0.0
        self._has_been_sure = False
        self.last_fix_stamp = -math.inf

    def fuse(self, fix: Fix, odometry: Pose) -> None:
        if fix.keyframe is None or not 0 <= fix.keyframe < len(self._keyframe_along):
            return
        along, scale_m = float(self._keyframe_along[fix.keyframe]), self._route.scale_m
        known = self._has_been_sure
        if known and abs(along - self.along) > MAX_JUMP * scale_m:
            return
        came_along = self.estimate and abs(along - self.along) < SEARCH_WINDOW * scale_m
        if not (known or came_along) and self._route.is_at_end(fix):  # no flight begins there
            return
        turn = np.eye(4)
        turn[:3, :3] = rotation(yaw=self._route.keyframes["yaw"][fix.keyframe])
        noise = fix.covariance + np.diag(np.append(FIX_FLOOR * scale_m, FIX_FLOOR_RAD) ** 2)
        in_map = turn @ noise @ turn.T + self._height_doubt
        if self._filter.fuse(self._route.pose_of(fix), in_map, odometry):
            self.last_fix_stamp = fix.stamp
            if not known:
                self.along = along
                self._has_been_sure = math.sqrt(noise.diagonal().max()) < SURE_FIX * scale_m

    def advance(self, odometry: Pose) -> None:
        if self._filter.estimate is not None:
            self.estimate = self._filter.estimate.carried_to(odometry)
            window = SEARCH_WINDOW * self._route.scale_m
            position = self.estimate.pose.position
            self.along = self.path.nearest(position, self.along - window, self.along + window)
