"""What is attached to this computer."""

import cv2

from smearscan.instrument.devices.opencv_camera import open_video_capture
from smearscan.instrument.setup.doctor.findings import Findings

CAMERA_INDEXES = range(6)


def list_ports(findings: Findings) -> None:
    """None is opened: that restarts some boards, and others may belong to another instrument."""
    try:
        from serial.tools.list_ports import comports  # which calls on the system as it is imported

        found = sorted(comports())
    except Exception as error:  # the list is a convenience, and the rest of the examination needs none
        findings.note("Serial ports", f"cannot be listed on this computer ({error})")
        return
    ports = [f"{port.device}  {port.description}".removesuffix("  n/a") for port in found]
    findings.note("Serial ports", "\n".join(ports) or "none")


def list_cameras(findings: Findings) -> None:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # or it warns of each unused index
    cameras = []
    for index in CAMERA_INDEXES:
        capture = open_video_capture(index)
        delivered, image = capture.read() if capture.isOpened() else (False, None)
        capture.release()
        if delivered and image is not None:
            cameras.append(f"index {index}: {image.shape[1]}×{image.shape[0]} pixels")
    findings.note("USB cameras", "\n".join(cameras) or "none, or in use by another program")
