"""Stages as rclpy nodes. Nothing else imports ROS."""
