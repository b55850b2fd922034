"""Where to steer, the risk of collision, the room ahead, and what each rests on."""
