#!/usr/bin/env bats
# The HTML report of `check`, on the made-up findings of tests/unit/present/made_up.hpp.

load chromium

# report SCENARIO HOSTS RAILS
report() {
  page=$BATS_TEST_TMPDIR/report.html
  "${MADE_UP_REPORT:-$BATS_TEST_DIRNAME/../../build/tests/made_up_report}" html "$@" >"$page"
}

# look SCRIPT: evaluates it with these at hand, and leaves the answer in $seen.
look() {
  seen=$(evaluate "$page" "
    const at = index => geometry.margin + index * geometry.cell + 1;
    const hue = (row, column) => {
      const [red, , blue] = pen.getImageData(at(column), at(row) + 1, 1, 1).data;
      return red > blue ? 'orange' : red < blue ? 'blue' : 'grey';
    };
    const hover = (row, column) => {
      const box = canvas.getBoundingClientRect();
      canvas.dispatchEvent(
          new MouseEvent('mousemove', {clientX: box.left + at(column) + 1, clientY: box.top + at(row) + 1}));
      return element('tip').innerText;
    };
    const choose = (id, value) => {
      element(id).value = value;
      element(id).dispatchEvent(new Event('change'));
    };
    $1")
  echo "$seen"
}

@test "the page names the suspect, its next step and what went unmeasured" {
  report troubled 4 2
  look "return document.body.innerText"
  [[ $seen == *"gpu002 mlx5_1:1 slow on transmit (43.2 Gb/s of 96 Gb/s)"*"Next: reseat or replace the cable"* ]]
  [[ $seen == *"gpu004 connection refused"*"gpu003 busy, 12 links"* ]]
  [[ $seen == *"failed with no reading"* ]]
}

@test "the map follows the chosen rail and operation" {
  report troubled 5 2
  look "const hues = [hue(1, 0), hue(0, 3), hue(0, 4)];
    choose('rail', '0');
    hues.push(hue(1, 0), hue(0, 1));
    choose('operation', 'send');
    return [...hues, hue(0, 1)].join(' ')"
  [[ $seen == "orange blue grey blue orange blue" ]]
}

@test "pointing at a cell shows its links, the worst first" {
  report troubled 4 2
  look "return hover(1, 0)"
  [[ $seen == "gpu002 → gpu001"$'\n'"rail 1, gpu002 mlx5_1:1 -> gpu001 mlx5_1:1: write FAIL slow, 43.2 Gb/s"* ]]
}

@test "a latency check shows round trips" {
  report latency 4 2
  look "return element('map').innerText + hover(0, 2)"
  [[ $seen == "Longest round trip"*"4.1µs to 9.3µs"*": pass, round trip 4.1us"* ]]
}

@test "256 nodes with 8 rails make a small file in which every pair can be found" {
  report troubled 256 8
  (($(wc -c <"$page") < 3000000))
  look "return [hue(100, 170), hue(100, 101), hover(200, 100)].join(' ')"
  [[ $seen == "orange blue gpu201 → gpu101"*"pass, 9"[678]%* ]]
}

@test "the report of 64 nodes holds every reading as text, and prints every suspect" {
  report suspects 64 8
  look "const print = [...document.styleSheets[0].cssRules].filter(rule => rule.media);
    for (const rule of print) rule.media.mediaText = rule.media.mediaText === 'print' ? 'all' : 'not all';
    const clipped = [...document.querySelectorAll('.list, pre')].filter(box => box.scrollHeight > box.clientHeight + 1);
    return [element('readings').textContent.split(' | ').length - 1, document.querySelector('.list').querySelectorAll('tr').length, clipped.length].join()"
  [[ $seen == "$((64 * 63 * 8 * 3)),60,0" ]]
}

@test "hostile names stay text, and nothing is loaded from outside" {
  report hostile 4 2
  look "const text = [hover(0, 1), element('findings').innerText, element('rail').options[1].text];
    return [document.title, document.scripts.length, document.querySelectorAll('img, [src], [href]').length,
            text.every(part => part.includes('<\/script><img src=x onerror=') && part.includes('&lt;'))].join()"
  [[ $seen == "fabricprobe check: FAIL,3,0,true" ]]
}
