"""A flight in real time: the vehicle in a supervised process, and the graph paced by a clock."""
