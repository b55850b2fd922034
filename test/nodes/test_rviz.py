from drone_stack.core import topics
from drone_stack.core.files import shipped
from drone_stack.core.settings import read_yaml


def test_rviz_shows_topics_that_exist():
    displays = read_yaml(shipped("config", "drone_stack.rviz"))["Visualization Manager"]["Displays"]
    shown = [topics.BY_NAME[d["Topic"]["Value"]] for d in displays if "Topic" in d]
    assert {topic.frame_id for topic in shown if "optical" not in topic.frame_id} == {"map"}
