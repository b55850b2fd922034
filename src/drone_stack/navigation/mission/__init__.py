"""Missions: their files, the state machine and the safety gate."""
