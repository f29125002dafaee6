"""A window that shows one picture after another."""

from PIL import Image


class Window:
    def __init__(self, title: str) -> None:
        import tkinter

        self._root, self.is_open = tkinter.Tk(), True
        self._root.title(title)
        self._root.withdraw()
        self._root.protocol("WM_DELETE_WINDOW", self._close)
        for key in ("q", "<Escape>"):
            self._root.bind(key, lambda _: self._close())
        self._label = tkinter.Label(self._root, borderwidth=0)
        self._label.pack()

    def show(self, picture: Image.Image) -> None:
        from PIL import ImageTk

        picture.thumbnail((self._root.winfo_screenwidth() * 0.9, self._root.winfo_screenheight() * 0.9))
        # Tk keeps no reference to an image.
        self._shown = ImageTk.PhotoImage(picture)
        self._label.configure(image=self._shown)
        if self._root.state() == "withdrawn":
            self._root.deiconify()
        self._root.update()

    def _close(self) -> None:
        self.is_open = False


def open_window(title: str) -> Window | None:
    """None where there is no display, or Python came without Tk."""
    try:
        import tkinter
    except ImportError:
        return None
    try:
        return Window(title)
    except tkinter.TclError:
        return None
