"""OpenCV, kept from printing beside our own messages. It reads these settings when first used."""

import os

os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
# On macOS, OpenCV asks for the camera only from the main thread, and fails on any other. With this
# it leaves the question to the system.
os.environ.setdefault("OPENCV_AVFOUNDATION_SKIP_AUTH", "1")

import cv2

__all__ = ["cv2"]
