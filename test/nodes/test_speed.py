from drone_stack.nodes.topic_speed import time_topics


def test_a_stage_is_timed_from_topic_to_topic_at_each_size():
    rows = time_topics("landing_zone", [(320, 240), (160, 120)], 3)
    assert list(rows) == [(320, 240), (160, 120)]
    assert all(0.1 < row["ros_p50_ms"] <= row["ros_p99_ms"] < 10_000 for row in rows.values())
