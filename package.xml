<?xml version="1.0"?>
<package format="3">
  <name>drone_stack</name>
  <version>0.2.0</version>
  <description>Teach a drone a route with one flight, then repeat it with a camera and no GPS</description>
  <!-- The format requires an address; this domain is reserved and reaches nobody. -->
  <maintainer email="drone_stack@example.org">drone_stack</maintainer>
  <license>Apache-2.0</license>

  <!-- Python libraries come from pip: see docs/install.md. -->
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rmw_fastrtps_cpp</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
