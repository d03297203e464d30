import cv2

from smearscan.instrument.setup.doctor import computer
from smearscan.instrument.setup.doctor.findings import Findings


def test_a_camera_that_is_not_there_draws_no_warning_from_opencv(monkeypatch, tmp_path, capfd):
    missing = str(tmp_path / "video0")
    monkeypatch.setattr(computer, "open_video_capture", lambda _: cv2.VideoCapture(missing, cv2.CAP_V4L2))
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_WARNING)
    shown = []
    computer.list_cameras(Findings(shown.append))
    assert "none" in shown[0]
    assert capfd.readouterr().err == ""
