"""The MPU6050: its registers, its bias and an attitude filter."""
