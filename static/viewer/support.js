// Says at once when the browser cannot run the viewer. This is a classic script in the oldest
// syntax, since such a browser may fail to parse the modules.

(function () {
  function tooOld() {
    return !(
      window.DecompressionStream &&
      window.AbortSignal &&
      typeof AbortSignal.timeout === "function" &&
      window.HTMLDialogElement &&
      window.ResizeObserver &&
      typeof Object.hasOwn === "function" &&
      typeof Array.prototype.at === "function" &&
      window.CSS &&
      CSS.supports("height", "100dvh")
    );
  }

  function keepsNothing() {
    try {
      localStorage.setItem("segpanel.check", "1");
      localStorage.removeItem("segpanel.check");
      return false;
      // eslint-disable-next-line no-unused-vars -- the oldest syntax has no bare catch
    } catch (error) {
      return true;
    }
  }

  var id = tooOld() ? "too-old" : keepsNothing() ? "no-storage" : "";
  var notice = id && document.getElementById(id);
  if (!notice) return;
  notice.removeAttribute("hidden");
  document.body.className = "unsupported";
})();
