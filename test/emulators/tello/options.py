"""What kind of Tello it is, and what goes wrong with it."""

from emulators.world import arguments


def parse(words=None):
    parser = arguments("A Tello on loopback. Its first line gives its address and ports.")
    add = parser.add_argument
    add("--edu", action="store_true", help="With mission pad fields and downvision")
    add("--frame", choices=["world", "body"], default="world", help="Of vgx and vgy")
    add("--signs", type=int, nargs=3, default=[1, 1, 1], help="1: forward, right, down")
    add("--yaw-sign", type=int, default=1, help="1: clockwise")
    add("--yaw", type=float, default=-26, help="Degrees turned clockwise since power-on")
    add("--full-speed", type=float, default=0.96, help="m/s at full stick")
    add("--full-climb", type=float, default=0.7, help="m/s at full stick")
    add("--full-turn", type=float, default=90, help="Degrees a second at full stick")
    add("--video-delay", type=float, default=0.2, help="Seconds")
    add("--loss", type=float, default=0.0, help="Share of all datagrams that is lost")
    add("--battery", type=int, default=87, help="Percent")
    add(
        "--card", action="store_true", help="Show a red card with the frame's number, not the world"
    )
    add("--no-state", action="store_true", help="As behind a firewall")
    add("--no-video", action="store_true")
    add("--video-stops", type=float, default=float("inf"), help="At this motor time")
    add("--noise", action="store_true", help="Send stray bytes to each port")
    add("--refuse", help="The answer to takeoff")
    add("--late-ok", action="store_true", help="Drop the first land, and only then answer takeoff")
    return parser.parse_args(words)
