version: 1
video_delay_s: 0.25
full_speed: 0.96
full_climb: 0.8
full_yaw_rate: 1.7
yaw_sign: 1
velocity_frame: world
velocity_signs: [-1, 1, 1]
speed_scale: 1.3
climb_scale: 1.1
