from drone_stack.core import topics
from drone_stack.core.files import shipped
from drone_stack.core.settings import read_yaml
from drone_stack.messages.codec import message_type

TYPE_SHOWN_BY = {
    "rviz_default_plugins/Path": "nav_msgs/msg/Path",
    "rviz_default_plugins/Pose": "geometry_msgs/msg/PoseStamped",
    "rviz_default_plugins/Image": "sensor_msgs/msg/Image",
}


def test_each_display_fits_its_topic_and_needs_no_tf():
    config = read_yaml(shipped("config", "drone_stack.rviz"))
    manager, layout = (
        config["Visualization Manager"],
        config["Window Geometry"]["QMainWindow State"],
    )
    displays = [display for display in manager["Displays"] if "Topic" in display]
    assert {display["Class"] for display in displays} == TYPE_SHOWN_BY.keys()
    for display in displays:
        topic = topics.BY_NAME[display["Topic"]["Value"]]
        assert TYPE_SHOWN_BY[display["Class"]] == message_type(topic)
        assert (display["Topic"].get("Durability Policy") == "Transient Local") == topic.latched
        if display["Class"].endswith("Image"):
            assert display["Name"].encode("utf-16-be").hex() in layout
        else:
            assert topic.frame_id == manager["Global Options"]["Fixed Frame"]
