"""The DJI Tello, Tello EDU and Tello Talent."""
