// Opens the webcam or the microphone, or says what stands in the way.

export async function openDevice(name, constraints) {
  if (!navigator.mediaDevices) {
    throw new Error(`Browsers offer the ${name} only on localhost or over HTTPS. Reach the page through an SSH tunnel.`);
  }
  try {
    return await navigator.mediaDevices.getUserMedia(constraints);
  } catch (error) {
    if (error.name === "NotAllowedError") throw new Error(`The browser refused the ${name}. Allow it for this page, and try again.`);
    throw new Error(`No ${name} could be opened. Connect one, or close the program that is using it, and try again.`);
  }
}

export const closeDevice = (stream) => stream?.getTracks().forEach((track) => track.stop());
