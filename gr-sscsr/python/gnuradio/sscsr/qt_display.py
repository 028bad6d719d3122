import contextlib
from typing import Any

import numpy as np
import pmt
from gnuradio.sscsr.base import LABELS, Block, from_pmt
from gnuradio.sscsr.tags import TaggedCentre
from gnuradio.sscsr.waterfall import BINS, ROWS, Waterfall
from PyQt5 import QtCore, QtGui, QtWidgets

from sscsr.io.table import hertz_text

FRAME_MS = 100
SHADES = ((60, 10, 90), (45, 105, 140), (55, 185, 120), (250, 230, 40))
TABLE_ROWS = 30
COLUMNS = ("Label", "Confidence", "Frequency", "Bandwidth", "SNR", "At")


class display(Block):
    """A waterfall with a labelled box on each signal, and a table of the latest.

    In: the stream that the classifier gets, and its port "labels". Drawing is done in Qt's thread, so it never
    holds the stream up. `seconds` is the waterfall's height.
    """

    def __init__(self, sample_rate: float = 1e6, center_freq: float = 0.0, seconds: float = 8.0) -> None:
        super().__init__("SSCSR display", [np.complex64], None)
        self._waterfall = Waterfall(sample_rate, seconds)
        self._canvas = Canvas(self._waterfall, sample_rate, center_freq)
        self._panel = Panel(self._canvas)
        self._centre = TaggedCentre(center_freq)
        self.listen(LABELS, self._on_label)

    def qwidget(self) -> QtWidgets.QWidget:
        return self._panel

    def set_tuning(self, sample_rate: float, center_freq: float) -> None:
        self._canvas.sample_rate, self._canvas.center_freq = sample_rate, center_freq
        self._centre.restate(center_freq)

    def _on_label(self, message: Any) -> None:
        with contextlib.suppress(ValueError):
            record = from_pmt(message)
            if record.keys() >= {"label", "confidence", "start", "length"}:
                self._waterfall.records.append(record)

    def _process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        for tag in self.get_tags_in_window(0, 0, len(inputs[0]), pmt.intern("rx_freq")):
            self._canvas.center_freq = self._centre.follow(pmt.to_python(tag.value))
        self._waterfall.add(self.nitems_read(0), inputs[0])
        self.consume_each(len(inputs[0]))
        return 0


class Canvas(QtWidgets.QWidget):
    def __init__(self, waterfall: Waterfall, sample_rate: float, center_freq: float) -> None:
        super().__init__()
        self.waterfall, self.sample_rate, self.center_freq = waterfall, sample_rate, center_freq
        palette = np.transpose([np.interp(np.linspace(0, 3, 256), range(4), part) for part in np.transpose(SHADES)])
        self._colours = [QtGui.qRgb(*colour) for colour in palette.astype(int).tolist()]
        self.setMinimumSize(520, 360)

    def paintEvent(self, _: Any) -> None:
        painter = QtGui.QPainter(self)
        line = painter.fontMetrics().height()
        width, height = self.width(), self.height() - line - 4
        shades = self.waterfall.shades().tobytes()
        image = QtGui.QImage(shades, BINS, ROWS, BINS, QtGui.QImage.Format_Indexed8)
        image.setColorTable(self._colours)
        painter.drawImage(QtCore.QRect(0, 0, width, height), image)
        for offset in (-0.4, -0.2, 0, 0.2, 0.4):
            x = round((offset + 0.5) * width)
            painter.drawLine(x, height, x, height + 3)
            text = hertz_text(self.center_freq + offset * self.sample_rate)
            painter.drawText(QtCore.QRect(x - 60, height + 3, 120, line), QtCore.Qt.AlignmentFlag.AlignCenter, text)

        painter.setClipRect(0, 0, width, height)
        painter.setPen(QtGui.QColor("white"))
        for record in list(self.waterfall.records):
            span = record.get("bandwidth", self.sample_rate) / self.sample_rate
            middle = (record.get("frequency", self.center_freq) - self.center_freq) / self.sample_rate + 0.5
            rows = record["length"] / self.waterfall.stride
            top = (self.waterfall.rows_done - record["start"] / self.waterfall.stride - rows) / ROWS * height
            box = QtCore.QRectF((middle - span / 2) * width, top, span * width, rows / ROWS * height).adjusted(
                -3, 0, 3, 0
            )
            painter.drawRect(box)
            text = f"{record['label']} {record['confidence']:.0%}"
            length = painter.fontMetrics().horizontalAdvance(text)
            left = box.right() + 4 if box.right() + length < width - 4 else max(2, box.left() - length - 4)
            painter.drawText(QtCore.QPointF(left, top + line), text)


class Panel(QtWidgets.QSplitter):
    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self.canvas = canvas
        self.table = QtWidgets.QTableWidget(0, len(COLUMNS))
        self.table.setHorizontalHeaderLabels(COLUMNS)
        self.table.setEditTriggers(QtWidgets.QAbstractItemView.NoEditTriggers)
        self.table.verticalHeader().hide()
        self.table.setMinimumWidth(470)
        self.addWidget(canvas)
        self.addWidget(self.table)
        self.setStretchFactor(0, 1)
        self._newest: Any = None
        self._timer = QtCore.QTimer(self)
        self._timer.timeout.connect(self.redraw)
        self._timer.start(FRAME_MS)

    def redraw(self) -> None:
        self.canvas.update()
        records = list(self.canvas.waterfall.records)[: -TABLE_ROWS - 1 : -1]
        if not records or records[0] is self._newest:
            return
        self._newest = records[0]
        self.table.setRowCount(len(records))
        for row, record in enumerate(records):
            cells = (
                record["label"],
                f"{record['confidence']:.0%}",
                hertz_text(record.get("frequency")),
                hertz_text(record.get("bandwidth"), 3),
                f"{record['snr_db']:.0f} dB" if "snr_db" in record else "",
                f"{record['start'] / self.canvas.sample_rate:.1f} s",
            )
            for column, text in enumerate(cells):
                self.table.setItem(row, column, QtWidgets.QTableWidgetItem(text))
        self.table.resizeColumnsToContents()
