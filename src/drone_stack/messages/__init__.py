"""Our data to and from standard ROS messages, without rclpy."""
