version: 1
gyro:
- 0.01
- -0.02
- 0.003
accelerometer:
- 0.1
- -0.05
- 0.3
