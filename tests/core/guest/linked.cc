extern "C" int Run();

int main() { return Run(); }
