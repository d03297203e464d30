"""What is attached to this computer."""

from serial.tools.list_ports import comports

from smearscan.instrument.devices.opencv_camera import open_video_capture
from smearscan.instrument.setup.doctor.findings import Findings

CAMERA_INDEXES = range(6)


def list_ports(findings: Findings) -> None:
    """None is opened: that restarts some boards, and others may belong to another instrument."""
    ports = [f"{port.device}  {port.description}".removesuffix("  n/a") for port in sorted(comports())]
    findings.note("Serial ports", "\n".join(ports) or "none")


def list_cameras(findings: Findings) -> None:
    cameras = []
    for index in CAMERA_INDEXES:
        capture = open_video_capture(index)
        delivered, image = capture.read() if capture.isOpened() else (False, None)
        capture.release()
        if delivered and image is not None:
            cameras.append(f"index {index}: {image.shape[1]}×{image.shape[0]} pixels")
    findings.note("USB cameras", "\n".join(cameras) or "none, or in use by another program")
