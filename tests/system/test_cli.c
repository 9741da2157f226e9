#include <stdio.h>
#include <string.h>

#include "proto/methods.h"
#include "tests/support/shell.h"

static void the_status_tells_ok_from_refused_from_error(void **) {
    shell(0, "ok\n", "canplace check house --position 0,9,0");
    shell(1, "refused: overlap\n*object: island\n*", "canplace check --mesh=house --position '0, -5, 0'");
    shell(1, "{\"ok\": false, *", "canplace --json check --sphere 1 --position '[0, -5, 0]'");
    shell(2, "canplace: bad_request: *scale*", "canplace check house --scale 0");
    shell(2, "*{\"error\": \"not_found\", *", "canplace object.get nothing --json");
    shell(2, "*is not HOST:PORT*", "canplace info --address nowhere");
    shell(2, "*cannot write the result*", "canplace info >/dev/full");
}

static void the_daemon_needs_no_standard_streams(void **) {
    shell(1, "", "canplaced --memory --listen 127.0.0.1:0 --load missing.obj <&- >&- 2>&-");
}

static void a_mistake_is_named_and_never_guessed_at(void **) {
    shell(2, "*did you mean 'check'?\n", "canplace chekc");
    shell(2, "*did you mean '--position'?\n", "canplace check --postion 1,2,3");
    shell(2, "*did you mean 'house'?\n", "canplace check Hose");
    shell(2, "*did you mean 'boulder'?\n", "canplace object.get bolder");
    shell(2, "*did you mean 'default'?\n", "canplace object.list --world defualt");
    shell(2, "*--position takes X,Y,Z, not '1,2,3m'\n", "canplace check house --position 1,2,3m");
    shell(2, "*--position takes*", "canplace check house --position nan,0,0");
    shell(2, "*as one word*", "canplace check house --position 1 2 3");
    shell(2, "*--mask is given twice\n", "canplace check house --mask 1 --mask 2");
    shell(2, "*--mask takes*", "canplace check house --mask 99999999999999999999");
    shell(2, "*--id needs a value*", "canplace check house --id --json");
    shell(2, "*needs --to*", "canplace raycast 0,0,0");
    shell(2, "*bad.json, line 2*", "printf '{\\n\"mesh\" 1}' >bad.json; canplace check --args @bad.json");
}

static void every_form_of_value_reaches_the_daemon(void **) {
    shell(0, "*", "canplace world.create forms --up z");
    shell(0, "*solid: no*",
          "canplace mesh.put sheet --world forms --vertices '0,0,0 1,0,0' --vertices 0,1,0 --triangles 0,1,2 "
          "--solid false");
    shell(0, "*\"indices\": [[]*", "canplace mesh.get sheet --world forms --json");
    shell(0, "*\"heights\": [[]0.0, 0.5, 2.0, 3.0]*",
          "canplace mesh.put hill --world forms --heights '0,0.5;2,3' && canplace mesh.get hill --world "
          "forms --json");
    shell(0, "ok\n",
          "canplace object.put 7 --world forms --box 2,2,2 --layer 63 --matrix '1,0,0,5 0,1,0,0 0,0,1,0 "
          "0,0,0,1'");
    shell(0, "5,0,0: inside 7\n-5,0,0: outside\n",
          "canplace contains --world forms 5,0,0 -5,0,0 --mask 0x8000000000000000");
    shell(0, "5,0,0: outside\n", "canplace contains --world forms 5,0,0 --mask '~0x8000000000000000'");
    shell(0, "ok\n",
          "canplace zone.put yard --world forms --rings '0,0 9,0 0,9' --rings '1,1 2,1 1,2' --builders "
          "ann,bob");
    shell(0, "3,3: inside yard\n1.2,1.2: outside\n", "canplace locate --world forms 3,3 1.2,1.2");
    shell(1, "refused: unsupported*",
          "canplace check --world forms --sphere 1 --position 3,3,9 --owner bob --support.max_slope 30");
    shell(1, "*object: ann*",
          "canplace check --sphere 1 --position 0,9,0 --extra '{\"id\": \"ann\", \"sphere\": 20}'");
    shell(0, "ok\n",
          "printf '\\357\\273\\277{\"sphere\": 1,\\r\\n\"position\": [0, 0, 0]}' | canplace check --args @- "
          "--position 0,9,0");
    shell(0, "id *\nn\\x1b[[]2J\\u202e\u2026 *",
          "canplace object.delete 7 --world forms >/dev/null; canplace object.put \"$(printf "
          "'n\\033[2J\\342\\200\\256\\342\\200\\246')\" "
          "--sphere 1 --world forms >/dev/null; canplace object.list --world forms");
}

static void help_the_man_page_and_completion_have_every_method(void **) {
    shell(0, "*--plane-mask MASK*", "canplace check --help");
    shell(0, "",
          "canplace help >help && canplace man | tr -d '\\\\' >man && canplace completion >completion");
    for (int m = 0; m < METHOD_COUNT; m++) {
        char command[128];
        snprintf(command, sizeof command, "grep -lwF %s help man completion", method_table[m].name.text);
        shell(0, "help\nman\ncompletion\n", command);
    }
    shell(0, "--plane --plane-mask\n",
          "bash -c '. ./completion; COMP_WORDS=(canplace check --pl) COMP_CWORD=2; _canplace; echo "
          "${COMPREPLY[*]}'");
}

static void a_picture_shows_the_refusal(void **) {
    shell(1, "refused: overlap*",
          "canplace check house --position 0.8,0,1 --plane 0,1,0,-0.05 --draw why.glb");
    shell(0, "*", "canplace load why.glb --world why");
    const char *listed = shell(0, "*", "canplace object.list --world why");
    for (const char *const *part =
             (const char *[]){"piece", "boulder", "island", "plane", "free", "ignored", "inside", nullptr};
         *part; part++)
        if (!strstr(listed, *part)) fail_msg("no %s in\n%s", *part, listed);
    shell(0, "*inside why.glb/piece\n", "canplace contains 0.8,1.5,1 --world why");

    shell(1, "refused: zone*", "canplace check --capsule 0.5,2 --position -4,1,1 --draw a.PNG");
    shell(0, "ok*", "canplace check --capsule 0.5,2 --position -2,1,1 --draw b.png");
    shell(0, "PNG", "head -c 4 a.PNG | tail -c 3; ! cmp -s a.PNG b.png");
    shell(2, "*.png or .glb*", "canplace check house --draw why.jpg");
    shell(2, "*cannot write no/why.png*", "canplace check house --draw no/why.png");
}

static void a_picture_takes_only_the_terrain_around_the_piece(void **) {
    shell(1, "*object: field*",
          "set -e; canplace world.create plain; w='--world plain';"
          "canplace mesh.put field $w --heights \"$(yes $(seq -s, 0 99) | head -100)\";"
          "canplace object.put field $w --mesh field --position 1000,0,0;"
          "canplace check $w --sphere 1 --position 1050,50,50 --draw field.glb");
    shell(0, "*field*\nobject: none\n",
          "canplace load field.glb --world cropped >/dev/null; for x in 1053 1070; do canplace raycast "
          "--world cropped $x,99,50.5 $x,0,50.5; done");
}

/* Loading it back brings z up again, so the same points must be inside. */
static void an_exported_world_holds_the_same_points(void **) {
    shell(0, "*",
          "set -e; canplace world.create back --up z; canplace world.create out --up z; w='--world out';"
          "canplace object.put pill $w --capsule 0.5,4 --position 0,5,1 --layer 2;"
          "canplace object.put lean $w --box 1,1,4 --matrix '-1,0,1,10 0,1,0,0 0,0,1,0 0,0,0,1';"
          "canplace object.put slab $w --box 4,1,1 --position 20,0,0 --rotation 0,0,1,1 --scale 2;"
          "canplace mesh.put hill $w --heights '0,0,0 0,0,4' --spacing 2,3;"
          "canplace object.put land $w --mesh hill --position 30,0,0;"
          "canplace export out.glb $w; canplace load out.glb --world back");
    shell(0, "*/pill\n*: outside\n*/lean\n*: outside\n*/slab\n*: outside\n",
          "canplace contains --world back 0,5,2.8 0,6.8,1 11.5,0,1.5 8.5,0,1.5 20,3.5,0 23.5,0,0");
    shell(0, "*: outside\n", "canplace contains --world back 0,5,2.8 --mask 1");
    shell(0, "*distance: 7\n*", "canplace raycast 33.5,2.7,10 33.5,2.7,-1 --world back");
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_status_tells_ok_from_refused_from_error),
        cmocka_unit_test(the_daemon_needs_no_standard_streams),
        cmocka_unit_test(a_mistake_is_named_and_never_guessed_at),
        cmocka_unit_test(every_form_of_value_reaches_the_daemon),
        cmocka_unit_test(help_the_man_page_and_completion_have_every_method),
        cmocka_unit_test(a_picture_shows_the_refusal),
        cmocka_unit_test(a_picture_takes_only_the_terrain_around_the_piece),
        cmocka_unit_test(an_exported_world_holds_the_same_points),
    };
    return cmocka_run_group_tests(tests, shell_setup, shell_teardown);
}
