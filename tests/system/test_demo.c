/* The demo, the examples, and the clients in other languages. */
#include "tests/support/shell.h"

static void the_demo_gets_its_answers(void **) {
    shell(0, "*All answers are as expected.\n", "\"$ROOT/deploy/demo/run\" \"$CANPLACE_BUILD\"");
}

static void the_c_example_works_with_the_installed_library(void **) {
    shell(0, "x = 0: overlap island\nx = 4: overlap island\nx = 8: *\nx = 12: ok\n",
          "\"$CANPLACE_BUILD/staged/example\" $CANPLACE_ADDRESS");
    shell(1, "",
          "nm -gj --defined-only \"$CANPLACE_BUILD/staged/lib/libcanplace.a\" | grep -v -e ^canplace_ -e "
          "'^$' -e :");
    shell(0, "*", "\"$CANPLACE_BUILD/staged/bin/canplace\" inspect \"$CANPLACE_BUILD/demo/house.obj\"");
}

static void the_python_client_and_a_stock_one_work(void **) {
    shell(0, "*OK\n",
          "PYTHONPATH=\"$ROOT/client/python\" ${PYTHON:-/usr/bin/python3} -B "
          "\"$ROOT/tests/system/test_python.py\"");
}

static void the_csharp_client_and_its_unity_example_work(void **) {
    shell(0, "passed\n",
          "mcs -warnaserror -out:test.exe \"$ROOT\"/client/csharp/*.cs "
          "\"$ROOT\"/tests/system/test_csharp/*.cs && mono test.exe $CANPLACE_ADDRESS");
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_demo_gets_its_answers),
        cmocka_unit_test(the_c_example_works_with_the_installed_library),
        cmocka_unit_test(the_python_client_and_a_stock_one_work),
        cmocka_unit_test(the_csharp_client_and_its_unity_example_work),
    };
    return cmocka_run_group_tests(tests, shell_setup, shell_teardown);
}
