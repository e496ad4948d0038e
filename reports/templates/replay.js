// The slider alone says which frame shows.
{
  const { scenes, frames } = dataOf(byId("frames"));
  const [slider, button] = ["slider", "play"].map(byId), show = stageOn(byId("stage"));
  // The axes stand still during play. Sideways, each phase may place its rows by something else.
  const { up } = reachOf(scenes, frames);
  const reaches = scenes.map((scene, k) => ({ ...reachOf([scene], frames.filter((f) => f.scene === k)), up }));
  let timer = null, picked = null;

  const draw = () => {
    const frame = frames[slider.value], scene = scenes[frame.scene], earlier = frames[slider.value - 1];
    const own = rowsOf(scene, frame).filter((row) => row.owner === picked);
    show({ scene, frame, own, reach: reaches[frame.scene], before: earlier?.scene === frame.scene && earlier });
    byId("own-key").hidden = !own.length;
    byId("caption").textContent = `${frame.caption} ${frame.error}.`;
    slider.setAttribute("aria-valuetext", frame.caption);
    hideTip();
  };
  const stop = () => {
    clearInterval(timer);
    [timer, button.textContent] = [null, "Play"];
  };
  const hold = () => {
    stop();
    draw();
  };
  button.addEventListener("click", () => {
    if (timer) return stop();
    if (slider.value === slider.max) slider.value = 0;
    button.textContent = "Pause";
    draw();
    timer = setInterval(() => {
      slider.stepUp();
      draw();
      if (slider.value === slider.max) stop();
    }, Math.min(700, 10000 / frames.length));
  });
  slider.addEventListener("input", hold);
  slider.addEventListener("change", hold);
  addEventListener("pageshow", hold); // after Back, a browser may have put the slider back unheard
  whenTold("picked", ({ name }) => {
    picked = name;
    draw();
  });
  draw();
}
