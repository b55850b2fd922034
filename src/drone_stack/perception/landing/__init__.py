"""Safe ground in one frame: classes, the segmenter and the zone."""
